name: escalate_ticket
label: Hand a ticket to the second line
type: record
objectName: ticket
mode: update
params: [reason]
set: {status: escalated, priority: urgent}
confirmText: This pages the second line.
