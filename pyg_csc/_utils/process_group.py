import os


def is_under_torchrun() -> bool:
    """Whether the environment describes a whole group of processes, and not just a stray part."""
    is_whole = all(map(os.environ.get, ('RANK', 'WORLD_SIZE', 'MASTER_ADDR', 'MASTER_PORT')))
    return is_whole and int(os.environ['WORLD_SIZE']) > 1
