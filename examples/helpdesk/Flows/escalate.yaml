name: escalate
label: Escalate a ticket that the first line cannot solve
inputs:
  ticket: {required: true, helpText: The ticket's id}
  reason: {required: true}
nodes:
  - type: Tool
    tool: action_escalate_ticket
    arguments: {recordId: "{ticket}", reason: "{reason}"}
  - type: Tool
    tool: search_knowledge
    arguments: {query: what happens after a ticket is escalated, topK: 1}
  - type: StaticResponse
    content: "Ticket {ticket} is escalated. Tell the user what happens next, from this: {agent2Output}"
