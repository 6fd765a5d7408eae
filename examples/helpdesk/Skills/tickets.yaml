name: tickets
label: Tickets
instructions: Open a ticket when the user asks for one. Keep `urgent` for outages and security. Escalate billing and security problems.
tools: [action_create_ticket, query_tickets, action_close_ticket, flow_escalate]
triggerPhrases: [Open a ticket, Show my tickets]
