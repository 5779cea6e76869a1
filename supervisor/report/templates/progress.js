function copy(event) {
  const command = event.target.closest(".command");
  if (!command || (event.type === "keydown" && event.key !== "Enter")) return;
  getSelection().selectAllChildren(command);
  navigator.clipboard?.writeText(command.textContent).then(() => {
    getSelection().removeAllRanges();
    command.classList.add("copied");
    setTimeout(() => command.classList.remove("copied"), 1500);
  }, () => {});
}
addEventListener("click", copy);
addEventListener("keydown", copy);

// A reload would close the diff that somebody is reading.
const seconds = Number(document.body.dataset.refresh);
const isInUse = () => document.querySelector("details[open], :checked") || !getSelection().isCollapsed;
if (seconds) setInterval(() => isInUse() || location.reload(), 1000 * seconds);
