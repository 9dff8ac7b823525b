"""Checks values against the providers' own published types. It reads a JSON list of [type, value] from a file."""

import json
import sys
import typing

import anthropic.types
import botocore.session
import botocore.validate
import openai.types.chat as chat
import openai.types.responses as responses
import pydantic
from google.genai import types as gemini
from google.genai._gaos.types import interactions
from openai.types.responses.response_input_param import FunctionCallOutput

TYPES = {
    "OpenAiChat": (chat.ChatCompletionFunctionToolParam, chat.ChatCompletionToolMessageParam),
    "OpenAiResponses": (responses.FunctionToolParam, FunctionCallOutput),
    "Anthropic": (anthropic.types.ToolParam, anthropic.types.ToolResultBlockParam),
    "Gemini": (gemini.FunctionDeclaration, gemini.Part),
    "GeminiInteractions": (interactions.Function, interactions.FunctionResultStep),
}
CONVERSE = botocore.session.get_session().get_service_model("bedrock-runtime")


def check_keys(given: typing.Any, read: typing.Any) -> None:
    """A type drops the keys that it does not know, and reads the items of an iterable only when they are asked for."""
    if isinstance(read, pydantic.BaseModel):
        assert not type(read).__name__.startswith("Unknown") and not read.model_extra, read
        read = {field.alias or name: getattr(read, name) for name, field in type(read).model_fields.items()}
    if isinstance(given, dict):
        for key, value in given.items():
            check_keys(value, read[key])
    elif isinstance(given, list):
        for value, item in zip(given, read, strict=True):
            check_keys(value, item)


cases = json.load(open(sys.argv[1]))
for dialect, is_result, value in cases:
    if dialect == "BedrockConverse":
        botocore.validate.validate_parameters(value, CONVERSE.shape_for("ContentBlock" if is_result else "Tool"))
    else:
        adapter = pydantic.TypeAdapter(TYPES[dialect.removesuffix("Strict")][is_result])
        check_keys(value, adapter.validate_python(value))
print(len(cases))
