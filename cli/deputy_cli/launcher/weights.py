"""Downloads a model's weights: `python -m deputy_cli.launcher.weights REPOSITORY FOLDER`."""

import sys
from pathlib import Path

import huggingface_hub as hub

from deputy.faults import StartupError
from deputy_cli.launcher.programs import download_failed

_SETTINGS = {"config.json", "generation_config.json", "special_tokens_map.json", "tokenizer.json"}


def download(repository: str, folder: Path) -> None:
    # First, because it fails at once where a download would retry for half a minute.
    names = [file.rfilename for file in hub.model_info(repository).siblings or ()]
    tokenizer = Path(hub.hf_hub_download(repository, "tokenizer_config.json", local_dir=folder))
    if b"<|im_start|>" not in tokenizer.read_bytes():
        raise StartupError(
            f"{repository} is not a ChatML model; serve it yourself and set AI_BASE_URL instead."
        )
    weights = [name for name in names if name.startswith("model") and name.endswith(".safetensors")]
    size = sum(hub.get_hf_file_metadata(hub.hf_hub_url(repository, name)).size or 0 for name in weights)
    print(f"Downloading {repository} ({size / 1e9:.1f} GB, once) from Hugging Face", flush=True)
    for name in [*sorted(_SETTINGS.intersection(names)), *weights]:
        hub.hf_hub_download(repository, name, local_dir=folder)


if __name__ == "__main__":
    hub.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    try:
        download(sys.argv[1], Path(sys.argv[2]))
    except KeyboardInterrupt:
        sys.exit(130)
    except StartupError as error:
        sys.exit(f"deputy: {error}")
    except Exception as error:
        sys.exit(f"deputy: {download_failed(sys.argv[1], error, 'or set AI_MODEL and AI_BASE_URL')}")
