"""Every limit on what a request may ask for. docs/api.md lists them."""

BODY_BYTES = 4 * 2**20
UPLOAD_BYTES = 2 * 2**30  # in one import, which may exceed BODY_BYTES
UPLOAD_FILES = 64
MODEL_MEMORY_GB = 4.0  # of float32 weights, unless --model-memory says otherwise
LOADED_MODELS = 16
PROMPT_LENGTH = 100_000  # characters or ids
GENERATED_IDS = 20_000
EDITS = 512
EXPORT_BYTES = 50 * 10**6  # of passes, in one exported file
SCENES = 2000  # in a talk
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
