"use strict";
// Of a terminal session only the commands are copied. No newline is added: it would run them.
function addCopyButtons(within) {
  for (const block of within.querySelectorAll(".code:not(:has(button))")) {
    const commands = [...block.querySelectorAll(".command")];
    const parts = commands.length ? commands : [block.querySelector("code")];
    const label = ["Copy", "Copy command", "Copy commands"][Math.min(commands.length, 2)];
    const button = Object.assign(document.createElement("button"), { textContent: label });
    button.setAttribute("aria-live", "polite");
    button.addEventListener("click", async () => {
      try {
        await navigator.clipboard.writeText(parts.map((part) => part.textContent).join("\n"));
        button.textContent = "Copied";
      } catch {
        // Browsers keep the clipboard from pages that are served over plain HTTP.
        getSelection().selectAllChildren(parts[0]);
        button.textContent = "Selected: now copy it";
      }
      setTimeout(() => (button.textContent = label), 2000);
    });
    block.append(button);
  }
}
