# An example for `ortho run --params` and the launch files' params:=. docs/settings.md lists every parameter.
/**/perception:
  ros__parameters:
    frame: base_link
    workspace: 0.2 -0.6 -0.2 1.2 0.6 0.6
/**/recognition:
  ros__parameters:
    memory: ~/kitchen.sqlite
