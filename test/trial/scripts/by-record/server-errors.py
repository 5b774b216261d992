import fileinput

for line in fileinput.input():
    if line.split()[8] == "503":
        print(line, end="")
