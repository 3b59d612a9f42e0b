"""The commands. Each is imported only when it is run, or when help lists them all."""

# Name -> "module:attribute" in this package, in the order that help shows them.
COMMANDS = {
    "init": "init:init",
    "check": "check:check",
    "apply": "apply:apply",
    "run": "run:run",
    "web": "web:web",
    "add": "add:add",
    "preview": "preview:preview",
    "explain": "explain:explain",
    "list": "listing:list_jobs",
    "show": "show:show",
    "history": "history:history",
    "logs": "logs:logs",
    "pause": "control:pause",
    "resume": "control:resume",
    "cancel": "control:cancel",
    "remove": "control:remove",
    "trigger": "control:trigger",
    "replay": "control:replay",
    "checkin": "timer:checkin",
    "checkout": "timer:checkout",
    "absence": "absence:absence",
    "doctor": "doctor:doctor",
}
