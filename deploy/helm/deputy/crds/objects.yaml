# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: objects.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Object
    plural: objects
    singular: object
    categories:
    - deputy
  versions:
  - name: v1alpha1
    served: true
    storage: true
    subresources:
      status: {}
    additionalPrinterColumns:
    - name: Ready
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].status"
    - name: Reason
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].reason"
    - name: Message
      type: string
      jsonPath: ".status.conditions[?(@.type==\"Ready\")].message"
      priority: 1
    - name: Age
      type: date
      jsonPath: ".metadata.creationTimestamp"
    schema:
      openAPIV3Schema:
        type: object
        description: A file in Objects/ of Deputy's definitions.
        required:
        - spec
        x-kubernetes-preserve-unknown-fields: true
        properties:
          spec:
            type: object
            x-kubernetes-preserve-unknown-fields: true
            properties:
              name:
                type: string
                pattern: ^[a-z_][a-z0-9_]*$
                maxLength: 50
                description: Its name in Deputy. For a resource called NAME, the default is NAME, with _ for each -.
              label:
                type: string
                minLength: 1
                maxLength: 500
              description:
                type: string
                maxLength: 50000
              fields:
                type: array
                maxItems: 100
                items:
                  type: object
                  description: An object's field, or a tool's parameter.
                  x-kubernetes-preserve-unknown-fields: true
                  required:
                  - name
                  properties:
                    name:
                      type: string
                      pattern: ^[A-Za-z][A-Za-z0-9_]*$
                      maxLength: 50
                    type:
                      type: string
                      enum:
                      - text
                      - textarea
                      - email
                      - url
                      - date
                      - datetime
                      - select
                      - multiselect
                      - lookup
                      - number
                      - integer
                      - boolean
                    label:
                      type: string
                      minLength: 1
                      maxLength: 500
                    helpText:
                      type: string
                      minLength: 1
                      maxLength: 500
                    required:
                      type: boolean
                    options:
                      type: array
                      items:
                        type: string
                        minLength: 1
                        maxLength: 500
                    defaultValue:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    reference:
                      type: string
                      pattern: ^[a-z_][a-z0-9_]*$
                      maxLength: 50
              everyone:
                type: array
                description: What every signed-in user may do
                items:
                  type: string
                  enum:
                  - read
                  - read_own
                  - create
                  - edit
                  - edit_own
                  - delete
                  - delete_own
              onErasure:
                type: string
                enum:
                - keep
                - delete
            required:
            - label
          status:
            type: object
            properties:
              observedGeneration:
                type: integer
                format: int64
              conditions:
                type: array
                items:
                  type: object
                  properties:
                    type:
                      type: string
                    status:
                      type: string
                    reason:
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      type: integer
                      format: int64
                    lastTransitionTime:
                      type: string
                      format: date-time
