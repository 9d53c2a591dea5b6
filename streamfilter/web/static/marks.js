// Sends a mark without leaving the page, and redraws its entry in place. On any failure the form is sent as usual.
document.addEventListener("submit", async (event) => {
  const form = event.target, button = event.submitter, entry = form.closest(".entry");
  if (!form.matches(".marks") || !button || form.dataset.failed) return;
  event.preventDefault();
  if (entry.ariaBusy === "true") return;
  entry.ariaBusy = "true";
  try {
    const answer = await fetch(form.action, { method: "POST", body: new URLSearchParams(new FormData(form, button)) });
    if (!answer.ok) throw new Error(answer.statusText);
    const page = new DOMParser().parseFromString(await answer.text(), "text/html");
    const redrawn = page.getElementById(entry.id);
    if (!redrawn) return location.assign(answer.url);
    const place = [...form.querySelectorAll("button")].indexOf(button);
    entry.replaceWith(redrawn);
    redrawn.querySelectorAll(".marks button")[place].focus({ preventScroll: true });
    document.querySelector(".views nav").replaceWith(page.querySelector(".views nav"));
    document.title = page.title;
  } catch {
    form.dataset.failed = "true";
    form.requestSubmit(button);
  }
});
