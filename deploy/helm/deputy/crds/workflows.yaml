# Generated from Deputy's models by `python -m deputy_operator.crds`. Do not edit.
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: workflows.deputy.internal
spec:
  group: deputy.internal
  scope: Namespaced
  names:
    kind: Workflow
    plural: workflows
    singular: workflow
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
        description: A file in Workflows/ of Deputy's definitions.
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
                description: Its name in Deputy. For a resource called NAME, the default is _shared/NAME/_DefaultWorkflow.
              nodes:
                type: array
                items:
                  type: object
                  x-kubernetes-preserve-unknown-fields: true
                  properties:
                    type:
                      type: string
                      enum:
                      - Agent
                      - ArithmeticProcessor
                      - ChatSummaryMemoryGatheringTool
                      - Conditional
                      - ConditionalCustomWorkflow
                      - ContextCompactor
                      - ConversationChunkProcessor
                      - ConversationMemory
                      - ConversationalKeywordSearchPerformerTool
                      - CurlCommand
                      - CustomWorkflow
                      - DelimitedChunker
                      - ForEach
                      - FullChatSummary
                      - GetCurrentMemoryFromFile
                      - GetCurrentStateDocument
                      - GetCurrentSummaryFromFile
                      - GetCustomFile
                      - ImageProcessor
                      - JsonExtractor
                      - MCPToolCall
                      - MemoryKeywordSearchPerformerTool
                      - OfflineResearcherApiDeepResearch
                      - OfflineResearcherApiQuickSearch
                      - OfflineWikiApiBestFullArticle
                      - OfflineWikiApiFullArticle
                      - OfflineWikiApiPartialArticle
                      - OfflineWikiApiTopNFullArticles
                      - PythonModule
                      - QualityMemory
                      - RecentMemory
                      - RecentMemorySummarizerTool
                      - SaveCustomFile
                      - SlowButQualityRAG
                      - Standard
                      - StaticResponse
                      - StringConcatenator
                      - TagTextExtractor
                      - Tool
                      - VectorMemorySearch
                      - WebFetch
                      - WorkflowLock
                      - WriteCurrentSummaryToFileAndReturnIt
                      - chatSummarySummarizer
                    displayOnlyComment:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    isResponder:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    maxContextTokenSize:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    description:
                      type: string
                    nMessagesToIncludeInVariable:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    estimatedTokensToIncludeInVariable:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    minMessagesInVariable:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    maxEstimatedTokensInVariable:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    addUserAssistantTags:
                      type: boolean
                    includeToolCallsInConversation:
                      type: boolean
                    title:
                      type: string
                    agentName:
                      type: string
                    is_responder:
                      type: boolean
                    returnToUser:
                      type: boolean
                    jinja2:
                      type: boolean
                    injectLivenessToolCall:
                      type: boolean
                    endpointName:
                      type: string
                    preset:
                      type: string
                    maxResponseSizeInTokens:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    systemPrompt:
                      type: string
                    prompt:
                      type: string
                    clampPromptToContextWindow:
                      type: boolean
                    lastMessagesToSendInsteadOfPrompt:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    lastMessagesToSendInsteadOfPromptMaxTokenSize:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    mergeConsecutiveAssistantMessages:
                      type: boolean
                    mergeConsecutiveAssistantMessagesDelimiter:
                      type: string
                    insertUserTurnBetweenAssistantMessages:
                      type: boolean
                    insertedUserTurnText:
                      type: string
                    addUserTurnTemplate:
                      type: boolean
                    addOpenEndedAssistantTurnTemplate:
                      type: boolean
                    forceGenerationPromptIfEndpointAllows:
                      type: boolean
                    blockGenerationPrompt:
                      type: boolean
                    acceptImages:
                      type: boolean
                    maxImagesToSend:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    allowTools:
                      type: boolean
                    appendNativeToolExchange:
                      type: boolean
                    lowercaseToolCallFunctionNames:
                      type: boolean
                    structuredOutputFile:
                      type: string
                    removeCustomTextFromResponseStart:
                      type: boolean
                    responseStartTextToRemove:
                      type: array
                      items:
                        type: string
                    useGroupChatTimestampLogic:
                      type: boolean
                    addDiscussionIdTimestampsForLLM:
                      type: boolean
                    useRelativeTimestamps:
                      type: boolean
                    tools:
                      type: array
                      items:
                        type: string
                    maxRounds:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    memory:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                      properties:
                        type:
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                        description:
                          type: string
                        shortTerm:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            type:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            description:
                              type: string
                            maxMessages:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            maxTokens:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            strategy:
                              type: string
                              enum:
                              - sliding_window
                              - fifo
                              - importance
                              - semantic
                              - summary
                            minImportanceScore:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            semanticThreshold:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            summaryEndpointName:
                              type: string
                        longTerm:
                          type: object
                          x-kubernetes-preserve-unknown-fields: true
                          properties:
                            type:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                            description:
                              type: string
                            enabled:
                              type: boolean
                            store:
                              type: string
                              enum:
                              - vector
                              - database
                              - redis
                            maxEntries:
                              x-kubernetes-preserve-unknown-fields: true
                              nullable: true
                        reflectionInterval:
                          x-kubernetes-preserve-unknown-fields: true
                          nullable: true
                    expression:
                      type: string
                    maxTurnsToPull:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    condition:
                      type: string
                    workflowUserFolderOverride:
                      type: string
                    scoped_variables:
                      type: array
                      items:
                        type: string
                    conditionalKey:
                      type: string
                    conditionalWorkflows:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    routeOverrides:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    UseDefaultContentInsteadOfWorkflow:
                      type: string
                    id:
                      type: string
                      pattern: ^[A-Za-z0-9_.-]+$
                    workflowName:
                      type: string
                    cursorDirectory:
                      type: string
                    chunkSize:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    lookbackMessages:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    returnFile:
                      type: string
                    keywords:
                      type: string
                    searchTarget:
                      type: string
                      enum:
                      - CurrentConversation
                      - RecentMemories
                    lookbackStartTurn:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    timeout:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    onError:
                      type: string
                      enum:
                      - raise
                      - return
                    headers:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    proxy:
                      type: string
                    maxResponseBytes:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    blockPrivateAddresses:
                      type: boolean
                    allowedHosts:
                      type: array
                      items:
                        type: string
                    args:
                      type: array
                      items:
                        type: string
                    outputFormat:
                      type: string
                      enum:
                      - stdout
                      - stdout+stderr
                      - full
                      - text
                      - json
                      - html-stripped
                    blockOptionInjection:
                      type: boolean
                    allowSchemeInjection:
                      type: boolean
                    firstNodeSystemPromptOverride:
                      type: string
                    firstNodePromptOverride:
                      type: string
                    systemPromptOverride:
                      type: string
                    promptOverride:
                      type: string
                    content:
                      type: string
                    delimiter:
                      type: string
                    mode:
                      type: string
                      enum:
                      - head
                      - tail
                      - overwrite
                      - append
                      - replace
                      - remove
                      - trim
                    count:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    items:
                      type: string
                    splitOn:
                      type: string
                      minLength: 1
                    concurrency:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    isManualConfig:
                      type: boolean
                    customDelimiter:
                      type: string
                    filepath:
                      type: string
                    customReturnDelimiter:
                      type: string
                    headCount:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    tailCount:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    chunkDelimiter:
                      type: string
                      minLength: 1
                    addAsUserMessage:
                      type: boolean
                    message:
                      type: string
                    saveVisionResponsesToDiscussionId:
                      type: boolean
                    visionScanMessageLimit:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    jsonToExtractFrom:
                      type: string
                    fieldToExtract:
                      type: string
                    server:
                      type: string
                    tool:
                      type: string
                    arguments:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    promptToSearch:
                      type: string
                    maxIterations:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    timeoutSeconds:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    includeSources:
                      type: boolean
                    percentile:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    num_results:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    top_n_articles:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    module_path:
                      type: string
                    kwargs:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    network:
                      type: boolean
                    secrets:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    maxSummaryChunksFromFile:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    lookbackStart:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    find:
                      type: string
                    ragType:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    ragTarget:
                      type: string
                    strings:
                      type: array
                      items:
                        type: string
                    tagToExtractFrom:
                      type: string
                    defaultText:
                      type: string
                    input:
                      type: string
                    limit:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    searchMode:
                      type: string
                      enum:
                      - keyword
                      - semantic
                      - hybrid
                    semanticQuery:
                      type: string
                    embeddingEndpointName:
                      type: string
                    bm25Weights:
                      type: array
                      minItems: 5
                      maxItems: 5
                      items:
                        x-kubernetes-preserve-unknown-fields: true
                        nullable: true
                    useRecencyScoring:
                      type: boolean
                    useEntityExpansion:
                      type: boolean
                    includeDates:
                      type: boolean
                    url:
                      type: string
                    method:
                      type: string
                      enum:
                      - GET
                      - HEAD
                      - POST
                      - PUT
                      - PATCH
                      - DELETE
                      - OPTIONS
                    body:
                      type: string
                    jsonBody:
                      type: object
                      x-kubernetes-preserve-unknown-fields: true
                    allowRedirects:
                      type: boolean
                    verify:
                      type: boolean
                    caBundle:
                      type: string
                    workflowLockId:
                      type: string
                    loopIfMemoriesExceed:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
                    minMemoriesPerSummary:
                      x-kubernetes-preserve-unknown-fields: true
                      nullable: true
              access:
                type: array
                items:
                  type: string
                description: Usernames and APP/PERMISSION pairs.
              variables:
                type: object
                x-kubernetes-preserve-unknown-fields: true
            required:
            - nodes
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
