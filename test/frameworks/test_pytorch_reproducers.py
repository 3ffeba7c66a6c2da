"""The scripts of `replay --emit-python` make real PyTorch ask for the call that they were written for."""

import json

from frameworks.job import Job, is_work, isolation

ENVIRONMENT = "pytorch"
SIM_FLAGS = "--cuda 12.9 --cudnn 9"
GROUPED = "conv x=2x4x9x8 w=8x2x3x3 groups=2"
SPECS = [
    "gemm m=33 n=7 k=19 transa=t lda=25 ldc=40",
    "gemm m=5 n=4 k=3 type=c64 transb=c",
    "gemm m=8 n=6 k=4 batch=3 type=f16 stridea=0",
    "gemm m=9 n=5 k=300 type=bf16 transb=t",
    "gemm m=8 n=16 k=24 type=f16 typec=f32",
    "gemm m=8 n=8 k=8 math=tf32",
    "gemm m=6 n=1 k=9 vector=yes transa=t incb=2 incc=3",
    "gemm m=16 n=9 k=8 transa=t bias=f32 activation=relu",
    "conv x=2x4x9x8 w=8x4x3x3 pad=1 stride=2x1 api=backend",
    f"{GROUPED} dir=backward-data layout=nhwc type=f16 api=backend",
    f"{GROUPED} dir=backward-filter dilation=2 api=backend",
    "copy bytes=5000 kind=d2h",
    "copy bytes=6000 kind=h2d",
]
CHOSEN_BY_PYTORCH = ("algo=", "workspace=", "scale=", "math=tensor", "addend", "ldaddend=")


def essentials(spec):
    return {word for word in spec.split() if not word.startswith(CHOSEN_BY_PYTORCH)}


def run_scripts(site, environment, specs, flags=""):
    scripts = [site.read("replay", "--emit-python", spec) for spec in specs]
    (site.folder / "repro.py").write_text("\n".join(scripts))
    command = [str(environment / "bin" / "python"), "repro.py"]
    return Job(site, command, SIM_FLAGS, isolation(environment, site)).run(flags, shim=True).outcome


def check_calls(site, environment, specs):
    outcome = run_scripts(site, environment, specs)
    assert outcome.stdout.count("the call succeeded") == len(specs), outcome.stderr
    made = [essentials(call["spec"]) for call in site.log() if is_work(call)]
    for spec in specs:
        plain = json.loads(site.read("replay", spec, "--cpu", "--json"))["call"]["spec"]
        assert essentials(plain) in made, [call["spec"] for call in site.log() if is_work(call)]


def test_each_script_makes_its_call(site, environment):
    check_calls(site, environment, SPECS)


def test_a_legacy_convolution_stays_one(site, environment):
    check_calls(site, environment, ["conv x=2x4x9x8 w=8x4x3x3"])


def test_a_script_fails_where_the_call_does(site, environment):
    outcome = run_scripts(site, environment, ["gemm m=8 n=8 k=8 batch=300"], "--batch-limit 100")
    assert outcome.status == 1
    assert site.incidents()[0]["cause"] == "batch-limit"
