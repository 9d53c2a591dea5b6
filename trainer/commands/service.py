"""`streamfilter trainer`."""

from streamfilter.cli.options import LANGUAGE, METHOD, SERVICE, flag, with_settings
from streamfilter.runtime import running
from streamfilter.settings import Settings
from trainer.commands.train import BETA


@with_settings(
    LANGUAGE,
    METHOD,
    BETA,
    flag("retrain_after", int, "Rebuild after this many changed interventions. [default: 500]", "N"),
    flag("retrain_interval", float, "Rebuild when a change has waited this long. [default: 300]", "SECONDS"),
    flag("retrain_quiet", float, "An import is over after this long a pause. [default: 5]", "SECONDS"),
    *SERVICE,
)
def trainer(settings: Settings) -> None:
    """Keep the model up to date with the interventions, the roster and feedback."""
    with running("trainer", settings) as service:
        from trainer.service import serve  # slow to import, so the port and the signals come first

        serve(settings, service)
