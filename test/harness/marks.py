"""Conditions for skipping a test."""

import shutil

import pytest


def needs_program(name: str) -> pytest.MarkDecorator:
    """For those that scripts/install-packages leaves out when it has no root."""
    return pytest.mark.skipif(not shutil.which(name), reason=f"{name} is not installed")
