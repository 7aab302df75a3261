"""Having Redis write its files anew, so that they no longer hold what was deleted."""

import time

from lingdrift.errors import StoreError
from lingdrift.store.redis.link import RedisLink, refused

_PATIENCE = 300  # seconds
_BUSY = ("aof_rewrite_in_progress", "aof_rewrite_scheduled", "rdb_bgsave_in_progress")


def rewrite(link: RedisLink) -> list[str]:
    """Returns what is left for its operator to do."""
    info, left = link.info("persistence"), []
    for command, wanted, status in (
        ("BGREWRITEAOF", info.get("aof_enabled", 1), "aof_last_bgrewrite_status"),
        ("BGSAVE", info.get("rdb_saves", 1) or info.get("rdb_last_load_keys_loaded"), "rdb_last_bgsave_status"),
    ):
        if wanted and not _done(link, command, status):
            left.append(f"Redis refused or failed {command}, so its files hold the data until it next writes them.")
    if link.info("replication").get("connected_slaves"):
        left.append("Run BGREWRITEAOF and BGSAVE on each of Redis's replicas, whose files still hold the data.")
    return left


def _done(link: RedisLink, command: str, status: str) -> bool:
    """One that began earlier may have the data, so it is waited for, and another is started."""
    deadline, started = time.monotonic() + _PATIENCE, False
    while time.monotonic() < deadline:
        info = link.info("persistence")
        if any(map(info.get, _BUSY)):
            time.sleep(0.05)
        elif started:
            return info.get(status) == "ok"
        else:
            try:
                link.call("execute_command", command)
                started = True
            except StoreError as error:
                if not refused(error):
                    raise
                if not refused(error, "in progress") and not refused(error, "Another child"):
                    return False
    return False
