"""Print docs/settings.md from the settings' own declarations."""

import dataclasses

from ortho_recognition.datasets.settings import DatasetSettings
from ortho_recognition.recognition.model_settings import AutoencoderSettings
from ortho_recognition.ros.node_settings import NODE_GROUPS

SECTIONS = {
    **{f"{name} node": groups for name, groups in NODE_GROUPS.items()},
    "Datasets, for `ortho train`, `evaluate` and `memory import`": (DatasetSettings,),
    "Autoencoders, for `ortho train`": (AutoencoderSettings,),
}

print("# Settings\n")
print("A node's setting is a ROS parameter (`camera_timeout`), a launch argument (`camera_timeout:=5`) and a flag")
print("(`--camera-timeout 5`). A mistyped name or a value out of range is refused. `scripts/settings_page.py` writes")
print("this page.")
for title, groups in SECTIONS.items():
    print(f"\n## {title}\n\n| Name | Default | Meaning | Allowed |\n|---|---|---|---|")
    for field in (field for group in groups for field in dataclasses.fields(group)):
        about, bounds, choices = (field.metadata[key] for key in ("about", "bounds", "choices"))
        allowed = f"{bounds[0]} to {bounds[1]}" if bounds else ", ".join(map(str, choices or ()))
        default = str(field.default).lower() if field.type is bool else field.default
        print(f"| `{field.name}` | {f'`{default}`' if default != '' else ''} | {about} | {allowed} |")
