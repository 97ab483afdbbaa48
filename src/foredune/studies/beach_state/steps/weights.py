"""Step: copy a backbone's ImageNet weights into the project, so that jobs need no network."""

from pathlib import Path

from huggingface_hub import hf_hub_download
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from foredune.errors import UserError
from foredune.io.files import write_atomically
from foredune.studies.beach_state.config import WEIGHTS_FILE

_IMAGENET_HEADS = ("fc.", "classifier.", "head.", "pre_logits.")


def _locate_weights(source: str) -> Path:
    if Path(source).is_dir():
        return Path(source, WEIGHTS_FILE)
    try:
        return Path(hf_hub_download(source, WEIGHTS_FILE))
    except Exception as error:  # the hub's client and its HTTP library share no base class
        raise UserError(
            f"beach-state.weights: '{source}' is not a directory, and downloading its "
            f"{WEIGHTS_FILE} from Hugging Face failed ({type(error).__name__}). Without a "
            "connection, put that file in a directory and set `weights` to the directory."
        ) from None


def fetch_weights(source: str, weights: Path) -> None:
    path = _locate_weights(source)
    try:
        with safe_open(path, "numpy") as file:
            tensors = {
                name: file.get_tensor(name)
                for name in file.keys()  # noqa: SIM118 (not a dictionary)
                if not name.startswith(_IMAGENET_HEADS) and not name.endswith("batches_tracked")
            }
    except (OSError, SafetensorError, TypeError) as error:
        raise UserError(f"{path}: cannot be read as weights: {error}.") from None
    with write_atomically(weights) as partial:
        save_file(tensors, partial)
