#compdef bitlathe bitlathe-studio
# Completes both programs, by asking bitlathe what fits.

local program=${${(Q)words[1]}/#\~\//$HOME/} result=1
local -a answer choices
answer=("${(@f)$(${program%-studio} __complete $service "${(@Q)words[2,CURRENT-1]}" "${(Q)PREFIX}" 2>/dev/null)}")

# The finished part may be quoted on the line, so it is passed over by its separators and not by its length.
local separator
for separator in ${(s::)${answer[2]//[^=,]/}}; do
    compset -P 1 "*[$separator]"
done

choices=("${(@)answer[3,-1]//:/\\:}")
choices=("${(@)${(@)choices%$'\t'}/$'\t'/:}")
(($#choices)) && _describe -t values value choices -M 'm:{a-zA-Z}={A-Za-z}' && result=0

case $answer[1] in
(none | '') ;;
(folders) _path_files -/ && result=0 ;;
(files) _files && result=0 ;;
(*) _files -g "*.($answer[1])(-.)" && result=0 ;;
esac
return result
