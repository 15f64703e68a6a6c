
// Marks each table that is wider than its box, since a phone shows no scroll bar.
{
  const marker = new ResizeObserver((entries) => {
    for (const { target } of entries) target.classList.toggle("wider", target.scrollWidth > target.clientWidth + 1);
  });
  for (const box of document.querySelectorAll(".scroll")) marker.observe(box);
}
