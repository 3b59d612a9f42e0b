from whenabouts.cli import terminal
from whenabouts.cli.flags import language_flag
from whenabouts.cli.parsing import command
from whenabouts.messages import Message


@command(Message("setup.help_schema"), more=Message("setup.help_schema_more"))
@language_flag
def schema() -> None:
    import json

    from whenabouts.jobfile.schema import job_file_schema

    terminal.write([json.dumps(job_file_schema(), indent=2)])
