"""Click, with its help and its errors taken from our message catalogues."""

from collections.abc import Callable, Iterable
from typing import Any, TypeVar

import click

from whenabouts.cli.output import terminal
from whenabouts.messages import Message

F = TypeVar("F", bound=Callable[..., Any])

FAILURE, BAD_INPUT, INTERRUPTED = 1, 2, 130
COMPLETION_VARIABLE = "_WHENABOUTS_COMPLETE"


class UsageError(click.UsageError):
    def __init__(self, reason: Message, context: click.Context | None = None) -> None:
        super().__init__(str(reason), context)
        self.reason = reason


class Flag(click.Option):
    def __init__(
        self, *names: Any, about: Message, section: Message | None = None, **settings: Any
    ) -> None:
        super().__init__(*names, **settings)
        self.about = about
        self.section = section or Message("cli_help.options")


class Command(click.Command):
    """With `trailing`, the words after `--` go to the parameter of that name, unparsed."""

    def __init__(
        self,
        name: str,
        about: Message,
        more: Message | None = None,
        trailing: str | None = None,
        **settings: Any,
    ) -> None:
        super().__init__(name, add_help_option=False, **settings)
        self.about, self.more, self.trailing = about, more, trailing
        self.allow_extra_args = True  # `parse_args` refuses them, in the user's language
        settings = prints_and_exits(click.Context.get_help) | {"is_eager": True}
        self.params.append(Flag(["-h", "--help"], about=Message("cli_help.help"), **settings))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if self.trailing and "--" in args else len(args)
        try:
            extra = super().parse_args(ctx, args[:cut])
        except click.UsageError as error:
            error.ctx = error.ctx or ctx
            raise
        if extra and not isinstance(self, click.Group) and not ctx.resilient_parsing:
            key = "cli.extra_words_before_command" if self.trailing else "cli.extra_words"
            raise UsageError(Message(key, words=" ".join(extra)), ctx)
        if self.trailing:
            ctx.params[self.trailing] = args[cut + 1 :]
        return extra

    def get_short_help_str(self, limit: int = 45) -> str:
        return self.about.render()

    def shell_complete(self, ctx: click.Context, incomplete: str) -> list[Any]:
        for parameter in self.params:
            if isinstance(parameter, Flag):
                parameter.help = parameter.about.render()
        return super().shell_complete(ctx, incomplete)

    def format_help(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        words = [_usage_name(p) for p in self.params if isinstance(p, click.Argument)]
        if isinstance(self, Group):
            words.append("COMMAND")
        words.append("[OPTIONS]")
        if self.trailing:
            words.append("[-- COMMAND...]")
        usage = Message("cli_help.usage").render()
        formatter.write_usage(ctx.command_path, " ".join(words), prefix=f"{usage}: ")
        for text in filter(None, (self.about, self.more)):
            formatter.write_paragraph()
            with formatter.indentation():
                formatter.write_text(text.render())
        for section, rows in self._help_sections(ctx).items():
            with formatter.section(section.render()):
                formatter.write_dl(rows)

    def _help_sections(self, ctx: click.Context) -> dict[Message, list[tuple[str, str]]]:
        sections: dict[Message, list[tuple[str, str]]] = {}
        if isinstance(self, click.Group):
            sections[Message("cli_help.commands")] = [
                (name, found.about.render())
                for name in self.list_commands(ctx)
                if isinstance(found := self.get_command(ctx, name), Command)
            ]
        for parameter in self.params:
            if isinstance(parameter, Flag):
                row = (_usage_name(parameter), parameter.about.render())
                sections.setdefault(parameter.section, []).append(row)
        return sections


class Group(Command, click.Group):
    """A command that has commands of its own."""

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if found := self.get_command(ctx, args[0]):
            return args[0], found, args[1:]
        unknown = Message("cli.unknown_command", name=args[0])
        raise UsageError(_with_suggestion(unknown, args[0], self.list_commands(ctx)), ctx)


def command(about: Message, **settings: Any) -> Callable[[Callable[..., Any]], Command]:
    return click.command(cls=Command, about=about, **settings)


def flag(*names: str, about: Message, **settings: Any) -> Callable[[F], F]:
    return click.option(*names, cls=Flag, about=about, **settings)


def group(
    about: Message, cls: type[Group] = Group, **settings: Any
) -> Callable[[Callable[..., Any]], Group]:
    """The function is called with or without a subcommand, so that it can ask for one."""
    return click.command(cls=cls, about=about, invoke_without_command=True, **settings)


def combined(*flags: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that adds these flags, in this order."""

    def decorate(function: F) -> F:
        for add in reversed(flags):
            function = add(function)
        return function

    return decorate


def require_subcommand() -> None:
    context = click.get_current_context()
    if context.invoked_subcommand is None:
        terminal.write([context.get_help()], error=True)
        context.exit(BAD_INPUT)


def usage_problem(error: click.UsageError) -> Message:
    """What click found wrong, in words that can be translated."""
    if isinstance(error, UsageError):
        return error.reason
    if isinstance(error, click.MissingParameter) and error.param:
        return Message("cli.missing", name=_usage_name(error.param))
    if isinstance(error, click.NoSuchOption | click.BadOptionUsage) and error.ctx:
        return _flag_problem(error.option_name, error.ctx)
    return Message("cli.bad_usage", detail=error.format_message())


def _flag_problem(name: str, context: click.Context) -> Message:
    flags = {n: p for p in context.command.params if isinstance(p, Flag) for n in p.opts}
    if name in flags:
        key = "cli.takes_no_value" if flags[name].is_flag else "cli.needs_value"
        return Message(key, flag=name)
    if isinstance(context.command, click.Group):
        return Message("cli.flag_before_command", flag=name)
    return _with_suggestion(Message("cli.unknown_flag", flag=name), name, flags)


def _with_suggestion(problem: Message, word: str, known: Iterable[str]) -> Message:
    from whenabouts.options.problems import nearest

    meant = nearest(word, known)
    return Message("cli.did_you_mean", problem=problem, nearest=meant[0]) if meant else problem


def _usage_name(parameter: click.Parameter) -> str:
    if isinstance(parameter, click.Argument):
        name = parameter.human_readable_name
        return name if parameter.required else f"[{name}]"
    return " ".join(filter(None, [", ".join(parameter.opts), parameter.metavar]))


def prints_and_exits(text: Callable[[click.Context], str]) -> dict[str, Any]:
    """The settings of a flag such as `--help`, which replaces the command."""

    def callback(context: click.Context, _: click.Parameter, wanted: bool) -> None:
        if wanted and not context.resilient_parsing:
            terminal.write([text(context)])
            context.exit()

    return {"is_flag": True, "expose_value": False, "callback": callback}
