"""The database that holds trials: a file in the project, or a server that several machines share."""

import contextlib
import os
import time
import warnings
from collections.abc import Iterator
from pathlib import Path

import optuna
import sqlalchemy

from gradbook.errors import GradbookError

# A variable and not a params key, since the URL may hold a password and params.yaml is committed.
VARIABLE = "GRADBOOK_SEARCH_STORAGE"
SETUP_SECONDS = 3
HEARTBEAT_SECONDS = 15
SILENT_SECONDS = 120  # after which another machine's trial is taken to be dead


@contextlib.contextmanager
def open_storage(folder: Path) -> Iterator[optuna.storages.RDBStorage]:
    """Within this, the database's errors become messages, with no password in them."""
    optuna.logging.set_verbosity(optuna.logging.ERROR)
    warnings.filterwarnings("ignore", category=optuna.exceptions.ExperimentalWarning)
    url = _url(folder)
    try:
        try:
            storage = _connect(url)
        except sqlalchemy.exc.DatabaseError:  # machines that start together race to create the tables
            time.sleep(SETUP_SECONDS)
            storage = _connect(url)
        try:
            yield storage
        finally:
            storage.remove_session()
            storage.engine.dispose()
    except (sqlalchemy.exc.SQLAlchemyError, optuna.exceptions.StorageInternalError) as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        for secret in filter(None, (url.password, *url.normalized_query.get("password", ()))):
            cause = cause.replace(secret, "***")
        place = f"that {VARIABLE} names" if os.environ.get(VARIABLE) else url.database
        raise GradbookError(
            f"The search database {place} cannot be used: {cause}\nFinished trials are kept for a rerun."
        ) from None


def _url(folder: Path) -> sqlalchemy.URL:
    text = os.environ.get(VARIABLE)
    if not text:
        return sqlalchemy.URL.create("sqlite", database=str(folder / "trials.db"))
    # After a bare @ in a password, the rest of it would be taken for the host, and shown in errors.
    with contextlib.suppress(sqlalchemy.exc.ArgumentError, ValueError):
        if text.count("@") <= 1:
            return sqlalchemy.make_url(text)
    raise GradbookError(
        f"{VARIABLE} must look like postgresql://USER:PASSWORD@HOST/DATABASE, with any other @ as %40."
    )


def _connect(url: sqlalchemy.URL) -> optuna.storages.RDBStorage:
    is_file = url.get_backend_name() == "sqlite"
    try:
        return optuna.storages.RDBStorage(
            url.render_as_string(hide_password=False),
            engine_kwargs={"connect_args": {"timeout": 60}} if is_file else {"pool_pre_ping": True},
            heartbeat_interval=HEARTBEAT_SECONDS,
            grace_period=SILENT_SECONDS,
        )
    except ImportError as error:
        raise GradbookError(
            f"{VARIABLE} needs a driver for {url.get_backend_name()}: {error.__cause__}. Install it with pip."
        ) from None
