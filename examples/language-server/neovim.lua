-- Starts the language server on a buffer, prints what Neovim gets from it, and quits. From the repository's root:
--   nvim --headless --clean -n -c 'luafile examples/language-server/neovim.lua'
local function say(text)
  io.stdout:write(text, '\n')
end

local function wait_for(condition)
  assert(vim.wait(60000, condition), 'The server did not answer.')
end

local function session()
  vim.api.nvim_buf_set_name(0, 'notes.txt')
  vim.api.nvim_buf_set_lines(0, 0, -1, false, { 'thé or thé', 'TODO buy some' })

  local exit_code
  local client = vim.lsp.start_client({
    cmd = { 'node', '--import', 'tsx', 'examples/language-server/server.ts' },
    on_exit = function(code) exit_code = code end,
  })
  vim.lsp.buf_attach_client(0, client)

  wait_for(function() return #vim.diagnostic.get(0) > 0 end)
  local warning = vim.diagnostic.get(0)[1]
  say(('line %d: %s'):format(warning.lnum + 1, warning.message))

  local position = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = 0, character = 8 } }
  say(vim.lsp.buf_request_sync(0, 'textDocument/hover', position, 60000)[client].result.contents)

  vim.api.nvim_buf_set_lines(0, 1, 2, false, { 'bought' })
  wait_for(function() return #vim.diagnostic.get(0) == 0 end)
  say('no warnings')

  vim.lsp.stop_client(client)
  wait_for(function() return exit_code ~= nil end)
  say('exit ' .. exit_code)
end

local ok, failure = pcall(session)
if not ok then io.stderr:write(failure, '\n') end
vim.cmd(ok and 'qall!' or 'cquit!')
