from m2m.config.section import Section


class ImageSettings(Section, frozen=True):
    read_layers: bool = True
