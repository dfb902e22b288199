"""Ray: the errors with which a driver passes on the failure of a task or an actor."""

from m2m.semantic.frameworks.base import Framework


class Ray(Framework):
    secondary_errors = (r"ray\.exceptions\.(?:RayTaskError|RayActorError|ActorDiedError)\b",)
