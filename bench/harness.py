"""lm-evaluation-harness scores GPT-2 through /v1 as it does through its own `hf` back end.

    python -m bench.harness

Runs three small tasks made from Python's documentation, one for each kind of request that the
harness sends. Takes about a minute, times nothing, and exits with 1 if the two disagree.
"""

import json
import math
import os
import sys
import tempfile
from importlib.metadata import version
from pathlib import Path
from pydoc_data.topics import topics
from typing import Any

# Or the `datasets` library reports each load, even of a local file.
os.environ["HF_UPDATE_DOWNLOAD_COUNTS"] = "0"
import lm_eval
from lm_eval.tasks import TaskManager

from tests.support.servers import running_server

DOCUMENTS, TOLERANCE = 24, 1e-4  # relative, for a sum of logprobs
TASKS: dict[str, dict[str, Any]] = {
    "ending": {
        "output_type": "multiple_choice",
        "doc_to_text": "start",
        "doc_to_choice": "endings",
        "doc_to_target": "right",
        "metric_list": [{"metric": "acc"}, {"metric": "acc_norm"}],
    },
    "perplexity": {
        "output_type": "loglikelihood_rolling",
        "doc_to_text": "",
        "doc_to_target": "whole",
        "metric_list": [{"metric": "word_perplexity"}, {"metric": "bits_per_byte"}],
    },
    "next_word": {
        "output_type": "generate_until",
        "doc_to_text": "start",
        "doc_to_target": "{{ ' ' + endings[right].split()[0] }}",
        "generation_kwargs": {"until": ["\n", ".", ",", ";", ":"], "max_gen_toks": 8},
        "filter_list": [
            {
                "name": "word",
                "filter": [
                    {"function": "regex", "regex_pattern": r"\S+"},
                    {"function": "take_first"},
                ],
            }
        ],
        "metric_list": [{"metric": "exact_match", "regexes_to_ignore": [" "]}],
    },
}


def documents() -> list[dict[str, Any]]:
    """The start of a paragraph, with its own ending and those of two others."""
    paragraphs = (each.split() for text in topics.values() for each in text.split("\n\n"))
    long = [words for words in paragraphs if len(words) > 40 and words[0].isalpha()][:DOCUMENTS]
    return [
        {
            "start": " ".join(words[:24]),
            "endings": [" ".join(long[(n + k - n % 3) % len(long)][24:28]) for k in range(3)],
            "right": n % 3,
            "whole": " ".join(words),
        }
        for n, words in enumerate(long)
    ]


def evaluate(folder: Path, back_end: str, **model_args: object) -> dict[str, Any]:
    manager = TaskManager(include_path=str(folder), include_defaults=False)
    results: dict[str, Any] = lm_eval.simple_evaluate(
        back_end, model_args, list(TASKS), batch_size=4, task_manager=manager, bootstrap_iters=0
    )
    return results


def agree(ours: Any, theirs: Any) -> bool:
    if isinstance(ours, list | tuple):
        return len(ours) == len(theirs) and all(map(agree, ours, theirs, strict=True))
    if isinstance(ours, float):
        return math.isclose(ours, theirs, rel_tol=TOLERANCE)
    return bool(ours == theirs)


def main() -> None:
    with tempfile.TemporaryDirectory() as name, running_server("--model", "gpt2") as server:
        folder = Path(name)
        (folder / "data.json").write_text(json.dumps(documents()))
        files = {"data_files": {"test": str(folder / "data.json")}, "cache_dir": name}
        data = {"dataset_path": "json", "dataset_kwargs": files, "test_split": "test"}
        for task, settings in TASKS.items():  # JSON is YAML too
            (folder / f"{task}.yaml").write_text(json.dumps({"task": task, **data, **settings}))
        url = f"{server.url}/v1/completions"
        ours = evaluate(
            folder, "local-completions", base_url=url, model="gpt2", tokenizer_backend="remote"
        )
        theirs = evaluate(folder, "hf", pretrained="openai-community/gpt2", device="cpu")
    print(f"lm-evaluation-harness {version('lm-eval')}\n{'':<36}{'/v1':>12}{'hf':>12}")
    verdicts = []
    for task in TASKS:
        for metric, score in ours["results"][task].items():
            if isinstance(score, float):
                other = theirs["results"][task][metric]
                print(f"{task + ' ' + metric.partition(',')[0]:<36}{score:12.5f}{other:12.5f}")
                verdicts.append(agree(score, other))
        answers = ([each["resps"] for each in run["samples"][task]] for run in (ours, theirs))
        same = list(map(agree, *answers, strict=True))
        print(f"{task}: {sum(same)} of {len(same)} documents get the same answers")
        verdicts += same
    sys.exit(0 if all(verdicts) else "The two back ends disagree.")


if __name__ == "__main__":
    main()
