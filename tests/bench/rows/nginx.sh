# nginx under wrk: hstack's shares beside perf's, and its whole stacks with ptrace alone.
# shellcheck shell=bash source=../server_rows.bash
source "$BENCH/server_rows.bash"

enter_public_folder
port=$(perl -MIO::Socket::INET -e 'print IO::Socket::INET->new(Listen => 1, LocalAddr => "127.0.0.1")->sockport')
head -c 10000 /dev/zero >index.html
cat >nginx.conf <<END
daemon off; pid nginx.pid; error_log error.log notice; events {}
http {
    access_log off; sendfile on; root $PUBLIC;
    $(printf '%s_temp_path .; ' client_body proxy fastcgi uwsgi scgi)
    server { listen 127.0.0.1:$port; }
}
END
PATH=$PATH:/usr/sbin
spawn "${AS_USER[@]}" nginx -p "$PUBLIC" -e error.log -c nginx.conf
wait_until grep -qs 'start worker process ' error.log
server_rows nginx wrk -t 1 -c 8 -d 1h "http://127.0.0.1:$port/"
