"""Every limit on what a request may ask for. docs/api.md lists them."""

BODY_BYTES = 4 * 2**20
PROMPT_LENGTH = 100_000  # characters or ids
GENERATED_IDS = 20_000
EDITS = 512
TENSOR_VALUES = 2**20  # in one response
POOLED_VALUES = 2**23  # in a window that is shrunk to fit
THUMBNAIL_SIZE = 128
LENS_CELLS = 2**15  # positions times stages
WAITING_JOBS = 512  # for each model
MAX_TOKENS = 8192  # in one completion
WAITING_COMPLETIONS = 512  # for each model, those being written included
CHOICES = 256  # in one request: its prompts times n
REPLY_TOKENS = 2**20  # in one request's choices, counting each listed alternative
STALLED_SECONDS = 60  # for which a stream's client may read nothing before it is dropped
LOGPROBS = 20
STOPS = 64
STOP_LENGTH = 256  # characters
MESSAGES = 1024  # in one chat
