"""Downloads a model's weights: `python -m deputy_cli.launcher.weights REPOSITORY FOLDER`."""

import shutil
import sys
from pathlib import Path

import huggingface_hub as hub
from huggingface_hub.utils.tqdm import disable_progress_bars

from deputy.faults import StartupError
from deputy_cli.launcher.programs import download_failed

CONVERTING = 4  # copies of the weights on disk at the peak
CONVERTED = 17 / 32  # 16 bits a weight become 8.5
_SETTINGS = {"config.json", "generation_config.json", "special_tokens_map.json", "tokenizer.json"}


def download(repository: str, folder: Path) -> None:
    # First, because it fails at once where a download would retry for half a minute.
    names = [file.rfilename for file in hub.model_info(repository).siblings or ()]
    with disable_progress_bars():
        for name in _SETTINGS.intersection(names):
            hub.hf_hub_download(repository, name, local_dir=folder)
        tokenizer = Path(hub.hf_hub_download(repository, "tokenizer_config.json", local_dir=folder))
    if b"<|im_start|>" not in tokenizer.read_bytes():
        raise StartupError(
            f"{repository} is not a ChatML model; serve it yourself and set AI_BASE_URL instead."
        )
    weights = [name for name in names if name.startswith("model") and name.endswith(".safetensors")]
    size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0 for name in weights)
    peak, kept = size * CONVERTING, size * CONVERTED
    room = shutil.disk_usage(folder).free + sum(file.stat().st_size for file in folder.rglob("*"))
    if room < peak:
        raise StartupError(
            f"Converting {repository} needs {_gb(peak)} of disk and {folder.parent} has {_gb(room)}; "
            "free some, or set AI_MODEL and AI_BASE_URL."
        )
    print(f"Downloading {repository} ({_gb(size)}, once) from Hugging Face")
    print(f"It needs {_gb(peak)} of disk while it is converted, and {_gb(kept)} after", flush=True)
    for name in weights:
        hub.hf_hub_download(repository, name, local_dir=folder)


def _gb(size: float) -> str:
    return f"{size / 1e9:.1f} GB"


if __name__ == "__main__":
    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        download(sys.argv[1], Path(sys.argv[2]))
    except StartupError as error:
        sys.exit(f"deputy: {error}")
    except Exception as error:
        sys.exit(f"deputy: {download_failed(sys.argv[1], error, 'or set AI_MODEL and AI_BASE_URL')}")
