# The tests get a network of their own, which has only a loopback interface, so Slurm is out of anyone's reach.
.PHONY: test-cluster
test-cluster:
	@[ "$$(id -u)" = 0 ] || { echo "make test-cluster starts Slurm's daemons, which takes root." >&2; exit 1; }
	$(call prepare,build demo cuda test cluster,all $(VENV)/ready $(TOOLKIT)/ready scenario-programs)
	@unshare --net --uts env $(PYTEST) -m slow test/cluster
