// A double click would use a link up with its first request, and show the refusal of its second.
let sent = -Infinity;
document.addEventListener("submit", (event) => {
  if (event.timeStamp - sent < 3000) event.preventDefault();
  else sent = event.timeStamp;
});
