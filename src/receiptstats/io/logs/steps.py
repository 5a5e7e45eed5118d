"""The one conversion of a conversation to the agent's steps.

The shapes of OpenAI, Anthropic, tau2 and Inspect differ in their field names and not in their
meaning, so one `Message` holds any of them.
"""

from collections.abc import Iterable
from itertools import chain
from typing import Any

import msgspec

from receiptstats.errors import ReceiptsError, show
from receiptstats.io.document import canonical

# How tools report a failure in logs that have no flag for it.
_FAILURE = ("Error", "ERROR", "error:", '{"error":', "Unknown action ")
_NO_FAILURE = ('{"error": null', '{"error":null', '{"error": false', '{"error":false')
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")


class Step(msgspec.Struct, gc=False):
    """A tool call with its result, or, with no `tool`, a message."""

    tool: str | None
    args: str | None = None
    text: str | None = None
    ok: bool | None = None


class Function(msgspec.Struct, gc=False):
    name: str | None = None
    arguments: Any = None
    input: Any = None


class Call(msgspec.Struct, gc=False):
    id: str | int | None = None
    function: Function | str | None = None  # Inspect has just the name here.
    custom: Function | None = None
    name: str | None = None
    arguments: Any = None


class Message(msgspec.Struct, gc=False):
    role: str | None = None
    content: Any = None
    tool_calls: list[Call] | None = None
    function_call: Function | None = None  # OpenAI, before tool calls
    tool_call_id: Any = None  # a list on some of Inspect's user messages
    id: str | int | None = None
    error: Any = None
    # The items of OpenAI's Responses API have a type in place of a role.
    type: str | None = None
    call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    output: Any = None


class _Transcript:
    def __init__(self) -> None:
        self.steps: list[Step] = []
        self.open: list[tuple[object, Step]] = []  # the calls that have no result yet
        self.turn = 0  # where the latest message's calls start in `open`

    def call(self, call_id: object, name: str | None, arguments: Any) -> None:
        step = Step(name or "", arguments_text(arguments))
        self.steps.append(step)
        self.open.append((call_id, step))

    def answer(self, call_id: object, content: Any, failed: bool | None) -> None:
        is_next = self.turn < len(self.open) and self.open[self.turn][0] == call_id
        at = self.turn if is_next else self._find(call_id)
        if at is None:
            return
        step = self.open.pop(at)[1]
        self.turn -= at < self.turn
        step.text = text = content if isinstance(content, str) else words(content)
        if failed is None:
            failed = text.startswith(_FAILURE) and not text.startswith(_NO_FAILURE)
        step.ok = not failed

    def _find(self, call_id: object) -> int | None:
        """Ids are reused, so a result belongs to the latest turn with an open call of its id."""
        for at in chain(range(self.turn, len(self.open)), reversed(range(self.turn))):
            if call_id is None or self.open[at][0] == call_id:
                return at
        return None

    def blocks(self, content: list[Any]) -> None:
        for block in content:
            kind = str(block.get("type")) if isinstance(block, dict) else ""
            if kind in _CALL_BLOCKS:
                arguments = block.get("input", block.get("arguments"))
                self.call(block.get("id"), str(block.get("name", "")), arguments)
                if "result" in block:  # Inspect keeps a provider's own tool in one block.
                    self.answer(block.get("id"), block["result"], bool(block.get("error")))
            elif kind.endswith("tool_result"):
                result = block.get("content")
                is_error = isinstance(result, dict) and "error_code" in result
                self.answer(
                    block.get("tool_use_id"), result, is_error or bool(block.get("is_error"))
                )


def to_steps(messages: Iterable[Message], where: object) -> list[Step]:
    """The agent's tool calls, each with its result, and its messages that call no tool."""
    transcript = _Transcript()
    for message in messages:
        role, content = message.role, message.content
        if role == "assistant":
            if isinstance(content, str) and not (message.tool_calls or message.function_call):
                transcript.steps.append(Step(None, None, content))
            else:
                _agent_turn(transcript, message)
        elif role == "user":
            if isinstance(content, list):
                transcript.blocks(content)
        elif role == "tool" or role == "function":
            failed = None if message.error is None else bool(message.error)
            transcript.answer(message.tool_call_id, content, failed)
        elif message.type == "function_call":
            transcript.call(message.call_id, message.name, message.arguments)
        elif message.type == "function_call_output":
            transcript.answer(message.call_id, message.output, None)
        elif role not in ("system", "developer") and (role or message.type != "reasoning"):
            raise ReceiptsError(
                f"{where} has a message with the role {show(role or message.type)}, so it is not "
                "known who acted. Rename it to system, user, assistant or tool."
            )
    return transcript.steps


def _agent_turn(transcript: _Transcript, message: Message) -> None:
    before = len(transcript.steps)
    transcript.turn = len(transcript.open)
    if isinstance(message.content, list):
        transcript.blocks(message.content)
    for call in message.tool_calls or ():
        function = call.function or call.custom
        if isinstance(function, Function):
            arguments = function.input if function.arguments is None else function.arguments
            transcript.call(call.id, function.name, arguments)
        else:
            transcript.call(call.id, function or call.name, call.arguments)
    if message.function_call and not message.tool_calls:
        transcript.call(None, message.function_call.name, message.function_call.arguments)
    if len(transcript.steps) == before:
        transcript.steps.append(Step(None, text=words(message.content)))


def arguments_text(arguments: Any) -> str:
    """A call's arguments as canonical JSON; what a model wrote that is not JSON stays as it is."""
    if not isinstance(arguments, str):
        return canonical({} if arguments is None else arguments)
    try:
        return canonical(msgspec.json.decode(arguments or "{}"))
    except (msgspec.DecodeError, RecursionError):
        return arguments


def words(content: Any) -> str:
    """The text of a message or a result, without its images and reasoning."""
    if isinstance(content, str):
        return content
    if content is None:
        return ""
    if isinstance(content, list) and all(isinstance(b, dict) and "type" in b for b in content):
        return "\n".join(block["text"] for block in content if isinstance(block.get("text"), str))
    return canonical(content)
