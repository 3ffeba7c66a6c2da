"""`make test-aarch64`: the aarch64 build, on an emulated machine."""
