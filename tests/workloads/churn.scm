;; Makes garbage between two calls of (gc). It prints Guile's count of collections after each, the heap's size, and the
;; nanoseconds for which it has waited for a processor.
;; usage: guile churn.scm ROUNDS
(define (stat name) (assq-ref (gc-stats) name))

(define (churn rounds)
  (let ((recent (make-vector 20000 #f)))
    (do ((number 0 (+ number 1))) ((= number rounds))
      (vector-set! recent (modulo number 20000) (make-list 20 number)))))

(gc)
(define before (stat 'gc-times))
(churn (string->number (cadr (command-line))))
(gc)
(define after (stat 'gc-times))
(define heap-size (stat 'heap-size))
(define waited (call-with-input-file "/proc/self/schedstat" (lambda (port) (read port) (read port))))
(format #t "~a ~a ~a ~a~%" before after heap-size waited)
