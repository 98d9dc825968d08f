import pytest
from nodes import Nodes
from tree import Tree


@pytest.fixture
def bare(tmp_path):
    """A node with no adapter."""
    return Tree(tmp_path / "node")


@pytest.fixture
def node(bare):
    """A healthy node with one InfiniBand port."""
    return bare.adapter("mlx5_0", interface="ib0", address="192.0.2.7")


@pytest.fixture
def nodes(tmp_path):
    return Nodes(tmp_path)
