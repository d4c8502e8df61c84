import numpy as np

from gradbook.training.identity_batches import IdentityBatches


def batches(sampler, seed=0, epoch=0):
    plan = sampler.plan(seed, epoch)
    assert plan.steps == sampler.steps(epoch)
    return np.split(plan.rows, plan.bounds[1:-1])


def test_a_batch_is_p_identities_by_k_different_images():
    identities = np.random.default_rng(0).permutation(np.repeat(7 * np.arange(12), 10))
    epoch = batches(IdentityBatches(identities, batch_size=12, images_each=4))
    assert len(epoch) == 10
    for rows in epoch:
        assert np.unique(identities[rows], return_counts=True)[1].tolist() == [4, 4, 4]
        assert len(set(rows)) == 12


def test_an_identity_shows_every_image_before_it_repeats_one():
    identities = np.repeat([0, 1], 12)
    assert sorted(np.concatenate(batches(IdentityBatches(identities, 8, 4)))) == list(range(24))


def test_few_identities_and_images_still_give_batches_of_one_shape():
    identities = np.array([0, 0, 0, 1, 1, 2])
    (rows,) = batches(IdentityBatches(identities, batch_size=128, images_each=4))
    assert np.bincount(identities[rows]).tolist() == [3, 3, 3]
    assert set(rows) == set(range(6))


def test_the_plan_depends_on_the_seed_and_epoch_alone():
    sampler = IdentityBatches(np.arange(80) % 10, 16, 4)
    first, *others, again = (sampler.plan(*each).rows.tolist() for each in ((0, 1), (0, 2), (1, 1), (0, 1)))
    assert first == again
    assert first not in others
