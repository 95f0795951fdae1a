"""The built-in detector: a run that stores only what training changed in a public encoder."""

from pathlib import Path

from rct_jax.config.loading import BUILTIN
from rct_jax.encoders.adapters import merged
from rct_jax.encoders.pretrained import load_weights
from rct_jax.errors import UserError
from rct_jax.nn.params import Params
from rct_jax.runs.folder import RunFolder

FOLDER = Path(__file__).resolve().parents[1] / "builtin"


class BuiltIn(RunFolder):
    def __init__(self) -> None:
        super().__init__(FOLDER)

    @property
    def name(self) -> str:
        return BUILTIN

    def _read_weights(self) -> Params:
        name, spec = self.config().model.encoder, self.manifest().encoder
        try:
            base = load_weights(name, spec, unused=("encoder.layer.",))
        except UserError as error:
            repository, _, revision = name.partition("@")
            raise UserError(
                f"The built-in detector needs its encoder's weights. Where there is a network, run "
                f"`hf download {repository} model.safetensors --revision {revision}`, and copy Hugging "
                f"Face's cache (~/.cache/huggingface, or HF_HOME) to this machine. {error}"
            ) from None
        return merged({f"encoder.{own}": value for own, value in base.items()} | super()._read_weights())
