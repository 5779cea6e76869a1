const rows = [...document.querySelectorAll("main details")];
const [position, filter, play] = ["position", "filter", "play"].map((id) => document.getElementById(id));
let timer = null;

function draw() {
  const words = filter.value.toLowerCase().split(/\s+/);
  rows.forEach((row, index) => {
    row.hidden = index >= position.valueAsNumber || !words.every((word) => row.textContent.toLowerCase().includes(word));
  });
  document.getElementById("count").value = `${position.value} of ${rows.length}`;
}

function showUpTo(count) {
  position.value = count;
  draw();
  const latest = rows[position.valueAsNumber - 1];
  rows.forEach((row) => (row.open = row === latest));
  latest?.scrollIntoView({ block: "nearest" });
  if (position.valueAsNumber === rows.length) pause();
}

function pause() {
  clearInterval(timer);
  timer = null;
  play.textContent = "Play";
}

function step(by) {
  pause();
  showUpTo(position.valueAsNumber + by);
}

function followLink() {
  const row = document.getElementById(location.hash.slice(1));
  if (!rows.includes(row)) return;
  position.value = Math.max(position.valueAsNumber, rows.indexOf(row) + 1);
  filter.value = "";
  draw();
  row.open = true;
  row.scrollIntoView();
}

play.onclick = () => {
  if (timer) return pause();
  timer = setInterval(() => showUpTo(position.valueAsNumber + 1), 1800);
  play.textContent = "Pause";
  showUpTo((position.valueAsNumber % rows.length) + 1);
};
document.getElementById("back").onclick = () => step(-1);
document.getElementById("forward").onclick = () => step(1);
position.oninput = () => step(0);
filter.oninput = draw;
addEventListener("hashchange", followLink);

position.max = rows.length;
position.value = rows.length;
document.getElementById("controls").hidden = !rows.length;
draw();
followLink();
