-- The README lies one folder above the notebooks, so its relative links need a prefix.
local function from_root(target)
  if not FORMAT:match("gfm") and not FORMAT:match("commonmark") or target:match("^%a+:") or target:match("^#") then
    return target
  end
  local experiment = target:match("^experiments/(.*)%.ipynb$")
  return experiment and ("reports/" .. experiment .. "/report.ipynb") or ("nbs/" .. target)
end

function Link(link)
  link.target = from_root(link.target)
  return link
end

function Image(image)
  image.src = from_root(image.src)
  return image
end
