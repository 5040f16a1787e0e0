// The body of a function whose last argument takes the result: what the page said along the way.
const done = arguments[arguments.length - 1];
const find = (selector) => document.querySelector(selector);
const faults = [];
addEventListener("error", ({ message }) => faults.push(message));
addEventListener("unhandledrejection", ({ reason }) => faults.push(String(reason)));

async function until(selector) {
  for (let tries = 0; tries < 2000; tries++) {
    await new Promise((resolve) => setTimeout(resolve, 20));
    if (find("main[aria-busy=false]") && find(selector)) return;
  }
  throw new Error(`Gave up waiting for ${selector}: ${find("#notice").textContent}`);
}

async function follow() {
  const said = [];
  const click = async (selector, read, ready = "main") => {
    find(selector).click();
    await until(ready);
    if (!find("#notice").hidden) faults.push(find("#notice").textContent);
    said.push(find(read).textContent);
  };
  await until("#chips .chip");
  for (let step = 0; step < 22; step++) await click("#forward", "#sentence");
  await click("#views [name=heads]", "#head-sentence");
  await click("#views [name=why]", "#why-sentence");
  await click("#why .tabs [name=attribution]", "#why-sentence");
  await click("#why .tabs [name=patching]", "#why-sentence", "#patching-progress[hidden]");
  await click("#views [name=write]", ".made", ".made:nth-child(30)");
  await click("#views [name=train]", "#run-sentence");
  await click("#train .tabs [name=step]", "#lesson-sentence");
  await click("#views [name=tour]", "#scene-text");
  await click("#scene-next", "#scene-text");
  const colour = () => getComputedStyle(document.body).backgroundColor;
  const light = colour();
  find("#theme").click();
  const canvas = find("#picture canvas");
  const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
  return { said, faults, colours: [light, colour()], drawn: new Set(data).size > 50 };
}

follow().then(done, (error) => done({ failure: String(error) }));
