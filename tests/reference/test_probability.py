import itertools

import numpy as np
import pytest
from scipy import stats

from gradbook.reference.bayesian_network import BayesianNetwork, Node, full_joint_parameter_count
from gradbook.reference.probability import covariance, expectation, posterior, variance


def test_moments_match_scipy():
    heads = np.arange(8.0)
    coin = stats.binom(7, 0.3)
    assert expectation(heads, coin.pmf(heads)) == pytest.approx(coin.mean())
    assert variance(heads, coin.pmf(heads)) == pytest.approx(coin.var())


def test_variance_and_covariance_identities(rng):
    x, y = rng.normal(size=(2, 6))
    p = rng.dirichlet(np.ones(6))
    assert covariance(x, y, p) == pytest.approx(np.cov(x, y, aweights=p, ddof=0)[0, 1])
    assert covariance(x, y, p) == pytest.approx(expectation(x * y, p) - expectation(x, p) * expectation(y, p))
    assert variance(x, p) == pytest.approx(expectation(x**2, p) - expectation(x, p) ** 2)
    assert variance(3 * x + 5, p) == pytest.approx(9 * variance(x, p))
    assert variance(x + y, p) == pytest.approx(variance(x, p) + variance(y, p) + 2 * covariance(x, y, p))


def test_a_positive_test_for_a_rare_illness_means_one_in_six():
    assert posterior(np.array([0.01, 0.99]), np.array([0.99, 0.05]))[0] == pytest.approx(1 / 6)


def test_bayes_rule_refuses_what_is_not_a_distribution():
    with pytest.raises(ValueError, match="sum to 1"):
        posterior(np.array([1.0, 99.0]), np.array([0.99, 0.05]))
    with pytest.raises(ValueError, match="impossible"):
        posterior(np.array([1.0, 0.0]), np.array([0.0, 0.5]))


@pytest.fixture
def network(rng):
    parents = {"a": "", "b": "", "c": "a", "d": "b", "e": "b", "f": "cd", "g": "f", "h": "ef"}
    return BayesianNetwork(
        {name: Node(tuple(own), rng.random((2,) * len(own))) for name, own in parents.items()}
    )


def test_a_network_needs_18_parameters_where_the_full_joint_needs_255(network):
    assert [len(node.parents) for node in network.nodes.values()] == [0, 0, 1, 1, 1, 2, 1, 2]
    assert network.parameter_count == sum(node.table.size for node in network.nodes.values()) == 18
    assert full_joint_parameter_count(8) == 255


def test_joint_and_marginals_match_a_tensor_product_of_the_tables(network):
    factors = [np.stack([1 - node.table, node.table], axis=-1) for node in network.nodes.values()]
    joint = np.einsum("a,b,ac,bd,be,cdf,fg,efh->abcdefgh", *factors)
    for values in itertools.product((0, 1), repeat=8):
        assert network.joint(dict(zip("abcdefgh", values, strict=True))) == pytest.approx(joint[values])
    a_and_h = np.einsum("abcdefgh->ah", joint)
    assert network.marginal({}) == pytest.approx(1)
    assert network.marginal({"a": 0, "h": 1}) == pytest.approx(a_and_h[0, 1])
    assert network.conditional({"a": 0}, {"h": 1}) == pytest.approx(a_and_h[0, 1] / a_and_h[:, 1].sum())


def test_a_query_that_contradicts_the_evidence_has_probability_zero(network):
    assert network.conditional({"a": 1}, given={"a": 0}) == 0
    assert network.conditional({"a": 1}, given={"a": 1}) == 1


def test_malformed_networks_and_queries_are_refused(network):
    with pytest.raises(ValueError, match="parents come first"):
        BayesianNetwork({"egg": Node(("hen",), np.ones(2)), "hen": Node(("egg",), np.ones(2))})
    with pytest.raises(ValueError, match="shape"):
        BayesianNetwork({"coin": Node((), np.array([0.5, 0.5]))})
    with pytest.raises(ValueError, match="from 0 to 1"):
        BayesianNetwork({"coin": Node((), np.array(50.0))})
    with pytest.raises(ValueError, match="probability 0"):
        BayesianNetwork({"coin": Node((), np.array(0.0))}).conditional({}, given={"coin": 1})
    with pytest.raises(ValueError, match="has no"):
        network.marginal({"z": 1})
