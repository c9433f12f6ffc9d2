"""Checks that the shipped networks give the same answers under tflite-runtime 2.14.

That runtime has no build past Python 3.11, so `python3.11` must be on the PATH.
"""

import subprocess
import sys
import tempfile
from pathlib import Path

import click
import numpy as np

from hrm_agent.learned.bundle import SHIPPED
from hrm_agent.learned.manifest import NETWORKS
from hrm_converters.evaluation.simulation import unseen_studies

RUN = """
import importlib, sys, numpy as np
module, model, pictures, out = sys.argv[1:]
interpreter = importlib.import_module(module + ".interpreter").Interpreter(model)
interpreter.allocate_tensors()
(given,), (taken,) = interpreter.get_input_details(), interpreter.get_output_details()
steps = []
for picture in np.load(pictures):
    interpreter.set_tensor(given["index"], picture[None, :, :, None])
    interpreter.invoke()
    steps.append(interpreter.get_tensor(taken["index"])[0].astype(float))
np.save(out, np.array(steps) * taken["quantization"][0])
"""


@click.command()
@click.option("--studies", default=100, show_default=True)
def main(studies):
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        pictures = [
            example.picture for study in unseen_studies(studies, seed=9) for example in study.examples
        ]
        np.save(folder / "pictures.npy", pictures)
        old = folder / "venv/bin/python"
        subprocess.run(["python3.11", "-m", "venv", folder / "venv"], check=True)
        subprocess.run(
            [old, "-m", "pip", "install", "--quiet", "tflite-runtime==2.14.0", "numpy<2"], check=True
        )

        def answers(python, module, file):
            paths = [SHIPPED / file, folder / "pictures.npy", folder / "out.npy"]
            subprocess.run([python, "-c", RUN, module, *paths], check=True, capture_output=True)
            return np.load(folder / "out.npy")

        for task, file in NETWORKS.items():
            ours, theirs = (
                answers(sys.executable, "ai_edge_litert", file),
                answers(old, "tflite_runtime", file),
            )
            if task == "irp":
                click.echo(
                    f"irp: {abs(ours - theirs).mean():.2f} mmHg apart, at most {abs(ours - theirs).max():.2f}"
                )
            else:
                same = ours.argmax(1) == theirs.argmax(1)
                lead = np.diff(np.sort(ours[~same])[:, -2:]).max(initial=0)
                click.echo(
                    f"{task}: the same label on {same.sum()} of {len(same)}. "
                    f"Where not, the best logit led by at most {lead:.2f}."
                )


if __name__ == "__main__":
    main()
