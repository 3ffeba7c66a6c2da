# These run real PyTorch on the simulated device, and rewrite files that are committed. They need micromamba.
.PHONY: demo-logs readme-picture

demo-logs:
	$(call prepare,build demo,all)
	@$(PYTHON) -m demo.record cli/demo

readme-picture:
	$(call prepare,build demo,all)
	@$(PYTHON) -m demo.picture docs/report.svg
