"""The step table of `train_step`."""

from gptwalk.model.tracing.listing import Listing, Step
from gptwalk.model.training.step import train_step

# fmt: off
TRAIN_STEP = Listing(
    train_step,
    Step("train.x", "x", "inputs", "id",
         "A batch is a few windows cut from the text", "inputs"),
    Step("train.y", "y", "targets", "id",
         "The answers are the same text, one token on", "targets"),
    Step("train.logits", "logits", "predict", "vocabulary",
         "One forward pass guesses at every position", "logits"),
    Step("train.losses", "losses", "losses", "id",
         "Each guess is scored by how surprised it was", "losses"),
    Step("train.loss", "loss", "mean", "id",
         "The mean is the one number to bring down", "loss"),
    Step("train.backward", "", "backward", "channel",
         "Blame flows back through every block", "gradients"),
    Step("train.update", "", "update", "channel",
         "Every weight steps against its gradient", "weights", "weight update"),
    Step("train.reset", "", "reset", "channel",
         "The gradients are wiped for the next batch", "gradients"),
)
# fmt: on

TRAINING_STEP_OF = {p.step.role: p.step.name for p in TRAIN_STEP.placed() if p.step.role}
