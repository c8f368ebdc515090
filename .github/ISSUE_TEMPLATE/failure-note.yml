# `lessons review accept` finds each field by its label, so keep the labels as they are.
name: Failure note
description: Report a failure in a minute, with or without a fix.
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
      render: text
    validations:
      required: true
  - type: input
    id: kind
    attributes:
      label: Kind
      description: A word or two, such as missing lesson.
  - type: textarea
    id: error
    attributes:
      label: Error
      description: The message, letter for letter.
      render: text
  - type: textarea
    id: what_tried
    attributes:
      label: What was tried
      description: Include what did not help.
      render: text
  - type: textarea
    id: fix
    attributes:
      label: Fix
      description: What worked, if anything did.
      render: text
  - type: textarea
    id: verification
    attributes:
      label: Verification
      description: How you knew that it worked.
      render: text
  - type: input
    id: matched_lesson_id
    attributes:
      label: Matched lesson
      description: The id of a lesson that search offered, if any.
  - type: input
    id: source
    attributes:
      label: Source
      description: The agent or tool that met the failure.
