name: helpdesk
label: Help desk
defaultAgent: tier1_support
objects: [ticket]
