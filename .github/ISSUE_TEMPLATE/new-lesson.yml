# `lessons review accept` finds each field by its label, so keep the labels as they are.
name: New lesson
description: Offer a failure with its cause and a fix that you have checked.
labels: [intake]
body:
  - type: markdown
    attributes:
      value: >-
        Remove tokens, passwords and personal data before you submit. What you write may be
        published in a lesson, so submit only what you have the right to share.
  - type: textarea
    id: problem
    attributes:
      label: Problem
      description: What were you doing, and what went wrong?
      render: markdown
    validations:
      required: true
  - type: textarea
    id: error
    attributes:
      label: Error
      description: The message, letter for letter.
      render: text
  - type: textarea
    id: cause
    attributes:
      label: Root cause
      description: Why did it happen?
      render: markdown
    validations:
      required: true
  - type: textarea
    id: fix
    attributes:
      label: Fix
      description: The steps that fixed it.
      render: markdown
    validations:
      required: true
  - type: textarea
    id: verification
    attributes:
      label: Verification
      description: A command that shows the fix worked, and its expected output.
      render: markdown
    validations:
      required: true
  - type: input
    id: domain
    attributes:
      label: Domain
      description: One word for the field, such as devops.
    validations:
      required: true
  - type: input
    id: tags
    attributes:
      label: Tags
      description: Tools and topics, with commas between them.
