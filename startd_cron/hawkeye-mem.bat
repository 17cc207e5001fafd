@echo off
rem Run hawkeye-mem from a checkout on Windows. pip makes its own hawkeye-mem.exe.
rem Python needs psutil and attrs, for all users. HAWKEYE_MEM_PYTHON names one that is not on PATH.
setlocal
if not defined HAWKEYE_MEM_PYTHON set "HAWKEYE_MEM_PYTHON=python"
set "HAWKEYE_MEM_LAUNCHER=%~f0"
"%HAWKEYE_MEM_PYTHON%" -I "%~dp0hawkeye-mem" %*
exit /b %ERRORLEVEL%
