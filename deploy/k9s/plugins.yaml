# Plugins for k9s. Copy this file into the folder "plugins" beside the plugins.yaml that `k9s info` names.
# Names are passed as arguments, so the shell never evaluates them. None of these changes an object.
plugins:
  pastgrace-explain:
    shortCut: Shift-W
    description: Why stuck
    scopes: [all]
    command: sh
    args:
      - -c
      - kubectl pastgrace --context "$1" -n "${2#-}" "$3/$4" 2>&1 | less -R
      - sh
      - $CONTEXT
      - $NAMESPACE
      - $RESOURCE_NAME.$RESOURCE_GROUP
      - $NAME
  pastgrace-forecast:
    shortCut: Shift-Y
    description: Forecast delete
    scopes: [all]
    command: sh
    args:
      - -c
      - kubectl pastgrace forecast --context "$1" -n "${2#-}" "$3/$4" 2>&1 | less -R
      - sh
      - $CONTEXT
      - $NAMESPACE
      - $RESOURCE_NAME.$RESOURCE_GROUP
      - $NAME
  pastgrace-drain:
    shortCut: Shift-B
    description: Drain blockers
    scopes: [nodes]
    command: sh
    args:
      - -c
      - kubectl pastgrace drain --context "$1" "$2" 2>&1 | less -R
      - sh
      - $CONTEXT
      - $NAME
