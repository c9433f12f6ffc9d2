import json
from typing import Any

import click


@click.command()
@click.argument(
    "topic",
    type=click.Choice(["swallow", "command", "result", "diagnosis", "rejected", "progress", "status"]),
)
def command(topic: str) -> None:
    """Print the JSON Schema of a topic's messages."""
    from pydantic import TypeAdapter

    from hrm_agent.contract.messages import ANSWERS, Command, SwallowMessage

    models: dict[object, Any] = {"swallow": SwallowMessage, "command": Command, **dict(ANSWERS.items())}
    schema = TypeAdapter(models[topic]).json_schema()
    click.echo(json.dumps({"$schema": "https://json-schema.org/draft/2020-12/schema", **schema}, indent=2))
