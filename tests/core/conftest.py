import pytest

from raypick.core.hierarchy import batches


@pytest.fixture(scope="session")
def kernel_cache(tmp_path_factory):
    """Have the kernels ready in this process, and give a folder that others may cache them in."""
    folder = tmp_path_factory.mktemp("kernels")
    batches.prepare(folder, print)
    return folder
