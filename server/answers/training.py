"""One step of training, line by line."""

from gptwalk.model.lessons.descent import teach
from gptwalk.model.lessons.tables import TRAIN_STEP
from gptwalk.server.hosting.registry import Served
from gptwalk.server.schemas.listings import listing_view
from gptwalk.server.schemas.outline import step_view
from gptwalk.server.schemas.training import LessonAsk, LessonReply
from gptwalk.server.web import limits
from gptwalk.server.web.callers import refuse_audience


def step(ask: LessonAsk, served: Served) -> LessonReply:
    """One step of training on windows of the prompt. A copy learns; the served model does not."""
    if served.model.parameter_count > limits.AUDIENCE_LESSON_PARAMETERS:
        refuse_audience("walk a training step on a model this large")
    return LessonReply(
        listing=listing_view(TRAIN_STEP.code),
        steps=[step_view(placed) for placed in TRAIN_STEP.placed()],
        lesson=teach(served.model, ask.prompt, ask.seed, ask.boost, served.worker.pause),
    )
